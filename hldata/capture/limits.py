"""Every threshold that decides something in ingest: its name, its unit, and what it keeps apart.

A view is a picture reduced to about 512x384, and a tile is 16x16 of its pixels. A match is a mean correlation of the
detail in printed tiles. `benchmarks/limits.py` moves each threshold, and shows how much depends on it.
"""

# Which shots show one set-up.
NEIGHBOUR_REACH = 3
"""Shots, in capture order. A ruined shot or two may lie between sound ones."""
SESSION_SECONDS = 3600
"""A subject that is shot again after a longer break is a new scene."""
TRIPOD_TRAVEL = 12.0
"""Pixels of a view. A tripod drifts by a few, and a hand by tens."""
SHARED_FRAME = 0.7
"""Of the frame's print. When the camera has moved and less agrees, the shots share only their subject."""
SEARCH_TRAVEL = 80.0
"""Pixels of a view. After a wider search, any two pictures match a little."""
SKETCH_LIKENESS = 0.2
"""The correlation of two small sketches from which their shots are worth aligning."""
PLAIN_MATCH = 0.75
"""At half size. Above it, and with no patch that disagrees, two neighbours need no closer look."""
CLEAR_MATCH = 0.55
"""Below this, two pictures may share no more than their outline."""
CENTRAL_MATCH = 0.35
"""In the middle of the frame. Below it, only the desk agrees."""
LEAST_EVIDENCE = 4.5
"""A faint match times the root of its printed tiles. Chance gives less than bare wood under a flash."""
OTHER_HUE = 0.3
"""The spread of the channels' log ratios in a typical tile. Another white balance gives less."""
VEILED_SHARE = 0.35
"""Of the middle, white in one shot only. The subject can then not be told."""
SECOND_MOTION_SHARE = 0.04
"""Of the tiles, which must follow another motion than the rest for the subject to have moved on its desk."""
SECOND_MOTION_TRAVEL = 1.5
"""Pixels of a view. Less is a bend."""

# Whether two aligned shots carry the same print. Correlations are those of single tiles.
BOLD_CONTRAST = 0.025
"""Against the root of the light. Print has more, and noise or grain less."""
TILE_MISFIT = 0.1
"""How far below 1 a tile of the same print lies. Such tiles are said to agree."""
FITTING_TILE = 0.7
"""Tiles of other words lie below this."""
UNEXPLAINED_TILE = 0.5
"""Below this, a tile does not follow the motion that was fitted."""
LEAST_AGREEING_TILES = 8
"""With fewer, nothing is known of the print."""
OTHER_WORDS_TILES = 4
"""Of dark strokes that differ under equal light: about four letters."""
OTHER_PRINT_SHARE = 0.12
"""Of the tiles that can be compared. It keeps glare's grain apart from another card of the template."""
OTHER_INK_SHARE = 0.24
"""The same for dark strokes alone, where little agrees. Relief under a moved lamp gives less."""
OTHER_COLOUR_SHARE = 0.35
"""Of the middle, with more of one colour and less of another, which neither glare nor shade gives."""

# Which scenes show one subject.
RETRIEVED_SCENES = 3
"""For each new scene, the others whose features are matched with its own."""
LEAST_POINTS = 12
"""Features that agree on one homography. Fewer agree by chance, and a glared cover leaves few more."""
OFF_CENTRE = 0.12
"""Of the frame: how far from its middle the agreeing features may end. Further out, they are on the desk."""
CENTRAL_AGREEMENT, DOUBTFUL_AGREEMENT = 0.38, 0.19
"""Of the print in a photo's middle. Other subjects on one desk gave up to 0.15, and one cover twice 0.41 or more."""
OTHER_WORDS_SHARE, DOUBTFUL_PRINT_SHARE = 0.06, 0.1
"""Of the tiles that can be compared, with other dark strokes, or any other, under equal light."""
ODD_LETTER_TILES = 8
"""With other dark strokes under any light. One cover twice gave up to 4, and two cards of a template from 14."""
SMALL_SUBJECT = 0.2
"""Of the frame. The words of a smaller subject are read again from close up."""
READABLE_BLUR = 5.0
"""A radius in pixels of a view. Through more, other words look the same."""
FOLDER_SUBJECTS = 4
"""A folder with more subjects than this is not one subject's."""

# The reference.
DETAIL_LOSS = 0.13
"""Of the sharpest shot's fine detail, which a reference may lack. A blur radius of 1 takes more."""
HAND_HELD_DETAIL_LOSS = 0.2
"""The same between cameras and distances. The clean shots of covers lacked up to 0.13."""
REFERENCE_GLARE = 3.0
"""Times --min-glare: the share of the frame that may be brighter than the siblings show."""
GLARE_TRACE = 0.001
"""Of the frame. With more, the shot with the least glare is the reference, whatever --min-glare is."""
OTHER_CAMERA_VOTES = 0.06
"""The same share between cameras, whose tones never fit exactly. The clean shots of covers gave up to 0.04."""
HAND_HELD_VOTES = 0.012
"""The same from one camera that moved, whose shots differ at their rim."""
PLAIN_GLARE = 0.011
"""Of a subject, far brighter than in a sibling. Clean covers gave up to 0.009, and those with glare from 0.013."""
GLARE_VOTES = 0.6
"""The share of the siblings that must see a brighter place for it to be glare, whatever else it looks like."""
REFERENCE_STREAK = 0.15
"""The streak against a shot that is not the shaken one. Sound covers gave up to 0.07, and a shaken reference 0.33."""
SOFT_SHARE = 0.15
"""Of the print, in which a shot is sharper than its reference. With more, the reference is partly out of focus."""

# Verdicts.
OCCLUDED_SHARE = 0.006
"""Of the frame: a fingertip."""
OWN_OUTLINE = 0.35
"""The share of a region's outline that is an edge in the shot alone. Fingers gave 0.75 or more, or 0.39 in the dark."""
CHANGE_AROUND = 0.28
"""Of the change within a region. Around fingers up to 0.21 was left, and around sheens and metal typically 0.8."""
HIDDEN_PRINT = 0.55
"""Of the print's contrast. Fingers left up to 0.46, and glare on metal or relief typically raises it threefold."""
STAMP_BAND = 0.22
"""Of the frame's height, at its top and bottom: where a camera prints the time."""

# The window.
MOST_TRIM = 0.03
"""Trimming the unshared border may enlarge a picture that barely fits by this share."""
LEAST_SCALE = 0.8
"""A shot's pixels for each one that is released."""
LEAST_SHARED = 0.4
"""Of the frame, common to all of a scene's shots."""
CUT_LINES_SHARE = 0.25
"""Of the text. An offset shot is left out if the window would cut that much more with it."""
LEGIBLE_HEIGHT = 5.5
"""Pixels: the height of a small letter below which text can't be read."""

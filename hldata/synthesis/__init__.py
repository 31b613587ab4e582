"""`hldata synth`: text surfaces, the highlight renderer and the camera model."""

"""From files to photos: reading them, and knowing a picture again."""

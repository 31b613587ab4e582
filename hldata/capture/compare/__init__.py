"""A shot against its reference: warp, blur, tone, glare, and what is left unexplained."""

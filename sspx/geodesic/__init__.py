"""Structure-sensitive geodesic superpixels (Wang et al. 2013), as published and as tuned."""

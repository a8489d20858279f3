"""From a fit to findings. The files here run fits, and the folders read them."""

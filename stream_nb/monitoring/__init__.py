"""How good the model is and how the run is going: the figures, and the places that show them."""

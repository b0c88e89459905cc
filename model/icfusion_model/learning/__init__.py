"""Learning from a site's reviews: a data set, a fine-tune, and a comparison with the old model."""

"""λ-active learning (Zhang et al. 2018): which samples are worth a person's time."""

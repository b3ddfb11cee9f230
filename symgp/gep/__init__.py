"""Gene expression programming (Ferreira 2006): chromosomes, their decoding and their operators."""

"""Models: passive data that predicts, prints and is stored."""

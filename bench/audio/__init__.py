"""Sound, beside soundfile and Transformers."""

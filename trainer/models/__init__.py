"""BERT as functions of its weights on `keras.ops`, and Hugging Face folders in and out."""

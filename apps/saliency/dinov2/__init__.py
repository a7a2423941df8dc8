"""The default model: frozen DINOv2 features, and small heads of our own that read them."""

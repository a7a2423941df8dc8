"""What only version 1 has: its header, its alpha and its LZMA samples. See docs/format/version-1.md."""

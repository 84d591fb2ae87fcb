"""From labelled and raw text to a bundle. Nothing here knows of gRPC."""

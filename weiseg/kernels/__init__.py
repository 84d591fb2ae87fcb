"""What compiled code is built on: compiling and its cache, array types, SIMD and hash tables."""

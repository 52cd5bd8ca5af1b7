"""How many points and centres K-means measures at once."""

from fsdask.kernels.compiler import processor_features

# A tile must fit the registers. They hold 512 numbers with AVX-512, and 128 with AVX2 or NEON.
HEIGHT, WIDTH = 6, 32 if "+avx512f" in processor_features() else 16
NO_KEY = 2**31 - 1

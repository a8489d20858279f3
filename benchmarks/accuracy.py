"""How often each model is right, on simulations and on real data, beside the limits it must keep.

    python benchmarks/accuracy.py                         everything
    python benchmarks/accuracy.py simulations stress      some parts
    python benchmarks/accuracy.py dense --engine mode     the many repeats, without sampling

The real parts read their folders under --data. The exit status is 1 if a limit is missed.
"""

from harness import main

if __name__ == "__main__":
    main("ACCURACY", __doc__)

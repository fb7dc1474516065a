"""All that names TensorFlow or JAX.

An `Engine` holds weights on its devices and compiles functions of them. `choice` picks one and the
arithmetic, which together are a `Device`. A `Network` is a model on a device.
"""

"""What the choice of a device asks of the real JAX. The stand-in's scenarios only model it."""

import pytest


def test_jax_is_asked_about_its_devices_only_once_it_has_started(run_python):
    pytest.importorskip("jax")
    code = """
        import jax
        from feedline._device import frameworks

        asked, local_devices = [], jax.local_devices

        class AsGpu:
            platform = "gpu"

            def __getattr__(self, name):
                return getattr(local_devices()[0], name)

        jax.local_devices = lambda: asked.append(True) or [AsGpu()]
        print(frameworks.state().current_gpu, len(asked))
        jax.numpy.ones(3)
        print(frameworks.state().current_gpu)
    """
    assert run_python(code, env={"JAX_PLATFORMS": "cpu"}).splitlines() == ["None 0", "0"]

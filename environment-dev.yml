# Dependencies of the tests, the linters and the PyTorch baseline. osgar itself requires none.
channels: [conda-forge, nodefaults]
dependencies:
  - pytorch 2.10.* cpu_mkl*
  - py-opencv 4.13.* headless*
  - ccache 4.*
  - clang 22.1.*
  - clang-tools 22.1.*
  - mypy 1.20.*
  - numpy 2.*
  - onnx 1.*
  - pytest 9.*
  - pytest-xdist 3.*
  - python 3.12.*
  - pyyaml 6.*
  - ruff 0.16.*
  - safetensors 0.*
  - scikit-learn 1.9.*
  - tensorboard 2.*
  - timm 1.*
  - torchvision 0.25.* cpu*

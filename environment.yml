# Build dependencies for the CPU. scripts/run.sh creates this environment if it is missing.
channels: [conda-forge, nodefaults]
dependencies:
  - libtorch 2.10.* cpu_mkl*
  - libopencv 4.13.* headless*
  - onnxruntime-cpp 1.24.* *cpu
  - cli11 2.7.*
  - cmake 4.4.*
  - cxx-compiler 1.11.*
  - gtest 1.17.*
  - libcurl 8.*
  - libutf8proc 2.*
  - ninja 1.13.*
  - nlohmann_json 3.12.*
  - spdlog 1.17.*
  - yaml-cpp 0.8.*

"""The installed tree works outside the source tree, and an external project links against it."""

import json
import re

from support.program import BUILD_DIRECTORY, ROOT, TINY_CONFIG, run_command


def test_archive_is_relocatable_and_manual_example_links(tmp_path):
    def capture_stdout(*command):
        return run_command(*command, cwd=tmp_path).stdout

    cmake_cache = dict(
        re.findall(r"^(\w+):\w+=(.*)", (BUILD_DIRECTORY / "CMakeCache.txt").read_text(), re.M)
    )
    cmake_path = cmake_cache["CMAKE_COMMAND"]
    cpack_config_path = BUILD_DIRECTORY / "CPackConfig.cmake"
    capture_stdout(
        cmake_cache["CMAKE_CPACK_COMMAND"], "--config", cpack_config_path, "-B", tmp_path
    )
    (archive_path,) = tmp_path.glob("osgar-*.tar.gz")
    capture_stdout("tar", "xf", archive_path)
    install_prefix = (tmp_path / archive_path.name.removesuffix(".tar.gz")).rename(
        tmp_path / "moved here"
    )
    assert (install_prefix / "share/osgar/configs/sweeps/table3.yaml").exists()
    capture_stdout(install_prefix / "bin/osgar", "train", *TINY_CONFIG, "--out", "runs/demo")

    manual_text = (ROOT / "docs/predict.md").read_text()
    for file_name, language in (("main.cpp", "cpp"), ("CMakeLists.txt", "cmake")):
        (tmp_path / file_name).write_text(
            re.search(f"```{language}\n(.*?)```", manual_text, re.S)[1]
        )
    toolchain_keys = ["CMAKE_CXX_COMPILER", "CMAKE_GENERATOR", "CMAKE_MAKE_PROGRAM"]
    options = [f"-D{key}={cmake_cache[key]}" for key in toolchain_keys]
    capture_stdout(cmake_path, "-B", "build", f"-DCMAKE_PREFIX_PATH={install_prefix}", *options)
    capture_stdout(cmake_path, "--build", "build")

    detections = [
        {"image_id": frame_number, "keypoints": list(range(1, 52))} for frame_number in range(20)
    ]
    (tmp_path / "poses").write_text(json.dumps(detections))
    target_name = re.search(r"add_executable\((\w+)", manual_text)[1]
    assert [line.split()[0] for line in capture_stdout(f"build/{target_name}").splitlines()] == [
        "0",
        "10",
    ]

find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Expected values and input files come from NumPy, PyTorch and scikit-learn: each script in
# fixtures/ writes into the directory of its own name, which tests locate with get_fixture_path().
set(fixture_directory ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
file(GLOB fixture_scripts CONFIGURE_DEPENDS fixtures/*.py)
file(GLOB fixture_imports CONFIGURE_DEPENDS support/*.py ${PROJECT_SOURCE_DIR}/reference/*.py)
foreach(script ${fixture_scripts})
  cmake_path(GET script STEM fixture_name)
  add_custom_command(OUTPUT ${fixture_directory}/${fixture_name}.done
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${fixture_directory}/${fixture_name}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${fixture_directory}/${fixture_name}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}
            ${Python3_EXECUTABLE} -B -P ${script} ${fixture_directory}/${fixture_name}
    COMMAND ${CMAKE_COMMAND} -E touch ${fixture_directory}/${fixture_name}.done
    DEPENDS ${script} ${fixture_imports}
    COMMENT "Writing the ${fixture_name} fixtures")
  if(fixture_name MATCHES "^torch_")
    list(APPEND torch_fixtures ${fixture_directory}/${fixture_name}.done)
  else()
    list(APPEND core_fixtures ${fixture_directory}/${fixture_name}.done)
  endif()
endforeach()

add_library(osgar_test_support STATIC support/files.cpp)
target_include_directories(osgar_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(osgar_test_support PRIVATE OSGAR_FIXTURES="${fixture_directory}")
target_link_libraries(osgar_test_support
  PUBLIC osgar_report GTest::gmock GTest::gtest_main PRIVATE osgar_options)

# The tests of the directories that use Torch are one executable, and all others are a second.
file(GLOB_RECURSE core_tests CONFIGURE_DEPENDS *_test.cpp)
get_property(torch_patterns GLOBAL PROPERTY OSGAR_TORCH_DIRECTORIES)
list(TRANSFORM torch_patterns APPEND /*_test.cpp)
file(GLOB_RECURSE torch_tests ${torch_patterns})
list(REMOVE_ITEM core_tests ${torch_tests})

add_executable(osgar_core_tests ${core_tests} ${core_fixtures})
target_link_libraries(osgar_core_tests PRIVATE osgar_test_support osgar_options)
add_test(NAME core COMMAND osgar_core_tests --gtest_brief=1)

# osgar_emulator runs the CUDA kernels on the CPU. osgar_emulated is the executable linked with it.
add_library(osgar_emulator STATIC emulator/emulator.cpp)
target_include_directories(osgar_emulator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# _FORTIFY_SOURCE rejects a _longjmp to another stack.
target_compile_options(osgar_emulator PRIVATE -O2 -U_FORTIFY_SOURCE -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_libraries(osgar_emulator PRIVATE osgar_ops osgar_options)
add_executable(osgar_emulated emulator/install.cpp)
target_link_libraries(osgar_emulated PRIVATE osgar_commands osgar_emulator osgar_options)

add_executable(osgar_torch_tests ${torch_tests} support/networks.cpp support/parsers.cpp
  support/tensors.cpp ${torch_fixtures})
target_link_libraries(osgar_torch_tests PRIVATE osgar osgar_emulator osgar_test_support)
osgar_use_torch_headers(osgar_torch_tests)
add_test(NAME torch COMMAND osgar_torch_tests --gtest_brief=1)

# Unity builds amortize the GoogleTest and Torch templates, which dominate the compile time.
set_target_properties(osgar_core_tests osgar_torch_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)

add_test(NAME program COMMAND ${Python3_EXECUTABLE} -B -m pytest -q WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
# The tests run in parallel, so idle OpenMP threads must sleep, not spin.
set_tests_properties(program PROPERTIES
  ENVIRONMENT "OSGAR_PROGRAM=$<TARGET_FILE:osgar_program>;OSGAR_EMULATED_PROGRAM=$<TARGET_FILE:osgar_emulated>;OMP_WAIT_POLICY=passive")

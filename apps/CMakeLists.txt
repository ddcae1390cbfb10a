file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(osgar_commands OBJECT ${sources})
# One translation unit, since CLI11 takes longer to compile than all the commands together.
set_target_properties(osgar_commands PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(osgar_commands PUBLIC osgar PRIVATE osgar_options CLI11::CLI11)

add_executable(osgar_program)
set_target_properties(osgar_program PROPERTIES OUTPUT_NAME osgar)
target_link_libraries(osgar_program PRIVATE osgar_commands)

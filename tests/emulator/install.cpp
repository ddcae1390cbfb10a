// Linked with the commands of apps/, this makes osgar_emulated: the program with the CUDA back end
// on the emulator, for device=cpu.

#include "emulator/emulator.h"

namespace {

const osgar::testing::EmulatorGuard emulator_guard;

}  // namespace

// A C interface to one Verilated core. `ports.h` has a line `PORT(name)` for each of its ports.

#include "Vcore.h"

namespace {

struct Context : VerilatedContext {
    explicit Context(int seed) {
        threads(1);
        randReset(seed == 0 ? 0 : 2);
        randSeed(seed);
    }
};

}  // namespace

struct Model {
    explicit Model(int seed) : context(seed), core(&context) {}
    Context context;
    Vcore core;
};

#pragma GCC visibility push(default)
extern "C" {

// Fills `ports` with the address of each port, in the order of `ports.h`.
Model* create(int seed, void** ports) {
    auto* model = new Model(seed);
#define PORT(name) *ports++ = &model->core.name;
#include "ports.h"
    return model;
}

void tick(Model* model) {
    model->core.aclk = 0;
    model->core.eval();
    model->core.aclk = 1;
    model->core.eval();
}

void destroy(Model* model) { delete model; }
}
#pragma GCC visibility pop

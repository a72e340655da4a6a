#include "support/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace imgcheck {
namespace {

std::atomic<bool> signal_arrived = false;
std::atomic<int> guard_count = 0;

void handle_interrupts(void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
}

}  // namespace

InterruptGuard::InterruptGuard() {
    if (guard_count++ == 0) handle_interrupts([](int) { signal_arrived = true; });
}

InterruptGuard::~InterruptGuard() {
    if (--guard_count == 0) handle_interrupts(SIG_DFL);
}

void throw_if_interrupted() {
    if (signal_arrived.exchange(false)) throw Interrupted();
}

}  // namespace imgcheck

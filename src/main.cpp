#include "cli/command.hpp"

int main(int argc, char** argv) { return imgcheck::run_command_line(argc, argv); }

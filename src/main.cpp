#include "cudapack/cli/cli.hpp"

int main(int argc, char** argv) { return cudapack::run_cli(argc, argv); }

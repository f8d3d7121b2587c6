#pragma once

constexpr int block_size = 256;

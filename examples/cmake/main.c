#include <stdio.h>

#include "squares.h"

int main(void) {
    printf("blocks: %d\n", blocks_for(1000));
    float values[] = {1, 2, 3};
    const int error = square_all(values, 3);
    if (error != 0) {
        printf("no GPU: CUDA error %d\n", error);
    } else {
        printf("squares: %g %g %g\n", values[0], values[1], values[2]);
    }
    return 0;
}

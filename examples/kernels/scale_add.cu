#define BLOCK_SIZE 256
#define UNROLL 1

// Each thread takes ITEMS values, a block's width apart.
template <int ITEMS>
__global__ void scale_add(float* out, const float* x, const float* y, float a, int n) {
    int first = blockIdx.x * BLOCK_SIZE * ITEMS + threadIdx.x;
    constexpr int unroll = UNROLL;
#pragma unroll unroll
    for (int k = 0; k < ITEMS; k++) {
        int i = first + k * BLOCK_SIZE;
        if (i < n) out[i] = a * x[i] + y[i];
    }
}

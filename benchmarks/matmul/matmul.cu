// C = A B for square float32 matrices, tiled through shared memory. The macros are the search space.

constexpr int ROWS = BLOCK_Y * TILE_Y, COLUMNS = BLOCK_X * TILE_X, THREADS = BLOCK_X * BLOCK_Y;

// A thread's k-th row or column: next to its others, or a block's width apart.
__device__ int own(int thread, int k, int tile, int threads) {
    return INTERLEAVED ? thread + k * threads : thread * tile + k;
}

extern "C" __global__ void __launch_bounds__(THREADS)
matmul(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int n) {
#if TRANSPOSED
    __shared__ __align__(16) float left[DEPTH][ROWS + PADDING];
#define LEFT(row, k) left[k][row]
#else
    __shared__ __align__(16) float left[ROWS][DEPTH + PADDING];
#define LEFT(row, k) left[row][k]
#endif
    __shared__ __align__(16) float right[DEPTH][COLUMNS];
    int thread = threadIdx.y * BLOCK_X + threadIdx.x, top = blockIdx.y * ROWS, side = blockIdx.x * COLUMNS;
    float sums[TILE_Y][TILE_X] = {};
    for (int start = 0; start < n; start += DEPTH) {
#pragma unroll 4
        for (int i = 0; i < ROWS * DEPTH; i += THREADS)
            if (int j = i + thread; j < ROWS * DEPTH)
                LEFT(j / DEPTH, j % DEPTH) = a[(top + j / DEPTH) * n + start + j % DEPTH];
#pragma unroll 4
        for (int i = 0; i < DEPTH * COLUMNS; i += THREADS)
            if (int j = i + thread; j < DEPTH * COLUMNS)
                right[j / COLUMNS][j % COLUMNS] = b[(start + j / COLUMNS) * n + side + j % COLUMNS];
        __syncthreads();
        constexpr int unroll = UNROLL;
#pragma unroll unroll
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int y = 0; y < TILE_Y; y++)
#pragma unroll
                for (int x = 0; x < TILE_X; x++)
                    sums[y][x] += LEFT(own(threadIdx.y, y, TILE_Y, BLOCK_Y), k) *
                                  right[k][own(threadIdx.x, x, TILE_X, BLOCK_X)];
        __syncthreads();
    }
#pragma unroll
    for (int y = 0; y < TILE_Y; y++)
#pragma unroll
        for (int x = 0; x < TILE_X; x++)
            c[(top + own(threadIdx.y, y, TILE_Y, BLOCK_Y)) * n + side + own(threadIdx.x, x, TILE_X, BLOCK_X)] =
                sums[y][x];
}

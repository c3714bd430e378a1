// The peer: CUB's device-wide sum over an iterator that turns a triangle's index into its determinant.
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

struct Determinant {
    const double* rows;
    __host__ __device__ double operator()(long long i) const {
        const double* t = rows + 9 * i;
        return t[0] * (t[4] * t[8] - t[5] * t[7]) + t[1] * (t[5] * t[6] - t[3] * t[8])
             + t[2] * (t[3] * t[7] - t[4] * t[6]);
    }
};

extern "C" int sum_determinants(void* scratch, size_t bytes, const double* rows, int count, double* out,
                                cudaStream_t stream) {
    auto terms = thrust::make_transform_iterator(thrust::counting_iterator<long long>(0), Determinant{rows});
    return cub::DeviceReduce::Sum(scratch, bytes, terms, out, count, stream);
}

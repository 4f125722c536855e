__global__ void clear(float* values) {
  values[threadIdx.x] = 0;
}

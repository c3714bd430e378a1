// An existing program: it times and checks itself. Usage: triad SIZE
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
    long n = count > 1 ? atol(words[1]) : 1000000;
    double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *c = malloc(n * sizeof *c);
#pragma omp parallel for
    for (long i = 0; i < n; i++) a[i] = 0, b[i] = i, c[i] = 1;

    double start = omp_get_wtime();
#pragma omp parallel for schedule(runtime)
    for (long i = 0; i < n; i++) a[i] = b[i] + 3 * c[i];
    printf("triad took %.6f ms\n", 1e3 * (omp_get_wtime() - start));

    double worst = 0;
    for (long i = 0; i < n; i++) worst = fmax(worst, fabs(a[i] - (i + 3)));
    printf("largest error: %g\n", worst);
}

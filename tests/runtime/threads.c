/* Sixteen threads at the cache. tests/runtime/races.sh runs this under ThreadSanitizer too. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/runtime/idle_driver.h"
#include "tests/tap.h"

enum { THREADS = 16 };

static pthread_barrier_t start;
static atomic_int failures;

static void run(int m, int n, int k)
{
    sm100emit_problem problem = idle_problem(m, n, k);
    Error err;
    if (sm100emit_run(NULL, &problem, &err) && failures++ == 0)
        diag("%s", err.message);
}

static void on_all_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    static int numbers[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, work, &numbers[i]))
            bail_out("no thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
}

static void *want_one_kernel(void *number)
{
    pthread_barrier_wait(&start);
    run(48, 320, 512);
    return number;
}

static void *want_many_kernels(void *number)
{
    int me = *(int *)number;
    pthread_barrier_wait(&start);
    for (int i = 0; i < 300; i++) {
        run(1 + (7 * i + me) % 40, 256, 128 << i % 2);
        if (me == 0 && i % 100 == 0)
            failures += sm100emit_use_table(NULL, NULL) != SM100EMIT_OK;
    }
    sm100emit_problem problems[] = {idle_problem(9, 64, 64), idle_problem(900, 64, 64 + 8 * me)};
    failures += sm100emit_warm_up(NULL, problems, 2, NULL) != SM100EMIT_OK;
    failures += sm100emit_warm_up_layer(NULL, problems, NULL) != SM100EMIT_OK;
    return NULL;
}

static sem_t compiling, may_finish;
static Driver plain;

static CUresult load_when_told(CUlibrary *library, const void *image, CUjit_option *options,
                               void **values, unsigned count, CUlibraryOption *load_options,
                               void **load_values, unsigned load_count)
{
    if (strstr(image, "7168")) {
        sem_post(&compiling);
        sem_wait(&may_finish);
    }
    return plain.cuLibraryLoadData(library, image, options, values, count, load_options,
                                   load_values, load_count);
}

static void *want_the_slow_kernel(void *unused)
{
    run(16, 7168, 64);
    return unused;
}

/* If a compile held a lock that the others need, this would never return. */
static void run_beside_a_compile(void)
{
    plain = idle_driver;
    idle_driver.cuLibraryLoadData = load_when_told;
    sem_init(&compiling, 0, 0);
    sem_init(&may_finish, 0, 0);
    pthread_t slow;
    if (pthread_create(&slow, NULL, want_the_slow_kernel, NULL))
        bail_out("no thread");
    sem_wait(&compiling);
    run(48, 320, 512);
    run(48, 328, 512);
    sem_post(&may_finish);
    pthread_join(slow, NULL);
}

int main(void)
{
    alarm(120);
    driver_select(&idle_driver);
    on_all_threads(want_one_kernel);
    is_int(idle_loads, 1, "threads that want the same new kernel compile it once");
    on_all_threads(want_many_kernels);
    is_int(failures, 0, "they mix old shapes, new shapes, warm-ups and changes of table");
    int loads = idle_loads;
    run_beside_a_compile();
    ok(!failures && idle_loads == loads + 2, "a compile holds up no launch and no other compile");
    sm100emit_unload_all();
    return done_testing();
}

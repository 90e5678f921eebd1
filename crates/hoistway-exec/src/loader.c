/* Runs machine code that the host compiled, in a process of its own so that it can run under
 * QEMU and crash freely. `loader.rs` builds it, defines the constants and speaks the protocol.
 *
 * It first prints a "name address" line per helper function, and an empty line. Then it serves
 * requests, made of little-endian 64-bit words and of blobs that start with their length:
 *
 *   LOAD code handlers   replaces the code; no reply
 *   CALL entry data      calls entry(data); replies with signal, pc and the data as it is now
 */
#define _GNU_SOURCE
#include <endian.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

/* RESUME enters an exception handler, with the payload in the registers that Cranelift reads. */
#define BIND(name, reg) register uint64_t name##_ __asm__(reg) = name
#define JUMP(code) __asm__ volatile(code ::"r"(pc_), "r"(sp_), "r"(fp_), "r"(a_), "r"(b_) : "memory")
#define RESUME(r1, r2, r3, r4, r5, code) \
    BIND(pc, r1); BIND(sp, r2); BIND(fp, r3); BIND(a, r4); BIND(b, r5); JUMP(code)

#if defined(__x86_64__)
#include <emmintrin.h>
#define PC(context) (context).gregs[REG_RIP]
#define RETURN_ADDRESS 1
#define ENTER RESUME("rdi", "rcx", "rsi", "rax", "rdx", "mov %1, %%rsp; mov %2, %%rbp; jmp *%0")
#elif defined(__aarch64__)
#define PC(context) (context).pc
#define RETURN_ADDRESS 1
#define ENTER RESUME("x4", "x2", "x3", "x0", "x1", "mov sp, %1; mov x29, %2; br %0")
#elif defined(__riscv)
#define PC(context) (context).__gregs[REG_PC]
#define RETURN_ADDRESS 1
#define ENTER RESUME("a4", "a2", "a3", "a0", "a1", "mv sp, %1; mv fp, %2; jr %0")
#elif defined(__s390x__)
/* These two signals report the next instruction; Cranelift records the trap's last byte. */
#define PC(context) ((context).psw.addr - (signal == SIGILL || signal == SIGFPE))
#define RETURN_ADDRESS 14
#define ENTER RESUME("r4", "r2", "r3", "r6", "r7", "lgr %%r15, %1; br %0")
#endif

static struct handler { uint64_t return_address, frame_size, tag, address, context; } *handlers;
static uint64_t handler_count, code_size;
static sigjmp_buf stop;
static volatile uint64_t stop_signal, stop_pc;

static void require(int condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "loader: cannot %s\n", what);
    exit(1);
}

static void on_signal(int signal, siginfo_t *info, void *context) {
    stop_signal = signal == SIGVTALRM ? TIMED_OUT : signal;
    stop_pc = PC(((ucontext_t *)context)->uc_mcontext);
    siglongjmp(stop, 1);
}

/* Unwinds from the caller of the function whose frame is given. Cranelift's tests fix the
 * signature. The handler's context is added to the second payload, which shows a wrong one. */
static void throw(uint64_t entry_frame, uint64_t *frame, uint64_t exit_pc, uint64_t tag,
                  uint64_t a, uint64_t b) {
    for (; frame[RETURN_ADDRESS] - CODE < code_size; frame = (uint64_t *)frame[0]) {
        for (struct handler *it = handlers; it < handlers + handler_count; it++) {
            if (it->return_address != frame[RETURN_ADDRESS]) continue;
            if (it->tag != (uint32_t)tag && it->tag != NONE) continue;
            uint64_t pc = it->address, fp = frame[0], sp = fp - it->frame_size;
            if (it->context != NONE) b += *(uint64_t *)(sp + it->context);
            ENTER;
        }
    }
    stop_signal = UNCAUGHT;
    siglongjmp(stop, 1);
}

#if defined(__x86_64__)
static __m128i shuffle_bytes(__m128i values, __m128i indices) {
    __v16qi from = (__v16qi)values, lanes = (__v16qi)indices;
    for (int i = 0; i < 16; i++) lanes[i] = lanes[i] & 0x80 ? 0 : from[lanes[i] & 15];
    return (__m128i)lanes;
}
#endif

static const struct { const char *name; void *address; } helpers[] = {
    {"CeilF32", ceilf},         {"CeilF64", ceil},         {"FloorF32", floorf},
    {"FloorF64", floor},        {"TruncF32", truncf},      {"TruncF64", trunc},
    {"NearestF32", nearbyintf}, {"NearestF64", nearbyint}, {"FmaF32", fmaf},
    {"FmaF64", fma},            {"Memcpy", memcpy},        {"Memset", memset},
    {"Memmove", memmove},       {"Memcmp", memcmp},        {"__cranelift_throw", throw},
#if defined(__x86_64__)
    {"X86Pshufb", shuffle_bytes},
#endif
};

static uint64_t read_word(void) {
    uint64_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1) exit(0);
    return le64toh(word);
}

static void write_word(uint64_t word) {
    word = htole64(word);
    fwrite(&word, sizeof word, 1, stdout);
}

static void map(uint64_t address, uint64_t size, int protection) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    require(mmap((void *)address, size, protection, flags, -1, 0) != MAP_FAILED, "map memory");
}

static uint64_t read_blob(uint64_t address) {
    uint64_t size = read_word();
    map(address, size, PROT_READ | PROT_WRITE);
    require(fread((void *)address, 1, size, stdin) == size, "read a request");
    return size;
}

static void load(void) {
    if (code_size) map(CODE, code_size, PROT_NONE);
    code_size = read_blob(CODE);
    require(mprotect((void *)CODE, code_size, PROT_READ | PROT_EXEC) == 0, "protect the code");
    __builtin___clear_cache((char *)CODE, (char *)CODE + code_size);

    handler_count = read_word();
    handlers = realloc(handlers, (handler_count + 1) * sizeof *handlers);
    require(handlers != NULL, "allocate memory");
    uint64_t *words = (uint64_t *)handlers;
    while (words < (uint64_t *)(handlers + handler_count)) *words++ = read_word();
}

static void set_timer(int seconds) {
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

static void call(void) {
    void (*entry)(void *) = (void *)read_word();
    uint64_t size = read_word();
    require(size <= DATA_SIZE && fread((void *)DATA, 1, size, stdin) == size, "read a request");

    stop_signal = stop_pc = 0;
    set_timer(SECONDS);
    if (sigsetjmp(stop, 1) == 0) entry((void *)DATA);
    set_timer(0);

    write_word(stop_signal);
    write_word(stop_pc);
    fwrite((void *)DATA, 1, size, stdout);
}

int main(void) {
    static char signal_stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    const int signals[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP, SIGVTALRM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaction(signals[i], &action, NULL);

    /* An access just past the data must fault. */
    map(DATA, 2 * DATA_SIZE, PROT_NONE);
    map(DATA, DATA_SIZE, PROT_READ | PROT_WRITE);

    for (size_t i = 0; i < sizeof helpers / sizeof *helpers; i++)
        printf("%%%s %lu\n", helpers[i].name, (unsigned long)helpers[i].address);
    puts("");
    while (fflush(stdout) == 0) read_word() == LOAD ? load() : call();
    return 1;
}

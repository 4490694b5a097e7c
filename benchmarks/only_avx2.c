/* Preloaded, it tells one process that the processor has nothing newer than AVX2.
   The math libraries' own switches do not suffice: OpenVINO's and ONNX Runtime's products ignore them. */

#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The bits of AVX-512 and AMX in CPUID's leaf 7. */
#define NEWER_EBX 0xdc230000u
#define NEWER_ECX 0x00005842u
#define NEWER_EDX 0x03c0010cu

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer_cpuid(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], "\x0f\xa2", 2)) {
        signal(number, SIG_DFL); /* A real fault. */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) b &= ~NEWER_EBX, c &= ~NEWER_ECX, d &= ~NEWER_EDX;
    if (leaf == 7 && subleaf == 1) a = b = c = d = 0; /* AVX-VNNI, bfloat16 and later */
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0)) {
        perror("--avx2 needs Linux, and a processor with the flag cpuid_fault");
        exit(1);
    }
}

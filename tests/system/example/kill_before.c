/* kill_before NUMBER COUNT PROGRAM...: kills the program before the system call of that number, the
 * COUNT-th time that any of its threads makes it. strace would count each thread's calls apart. */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AT_SYSTEM_CALL = SIGTRAP | 0x80 };

/* Linux 5.3's PTRACE_GET_SYSCALL_INFO, which the headers of glibc 2.28 lack. */
enum { GET_CALL = 0x420e, ENTERING = 1 };
typedef struct system_call {
    uint8_t stage;
    uint32_t architecture;
    uint64_t instruction, stack, number;
} system_call;

static int is_entering(pid_t thread, uint64_t number) {
    system_call call = {0};
    syscall(SYS_ptrace, (long)GET_CALL, (long)thread, sizeof call, &call);
    return call.stage == ENTERING && call.number == number;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        return 2;
    }
    uint64_t number = strtoull(argv[1], NULL, 10);
    long left = strtol(argv[2], NULL, 10);
    pid_t program = fork();
    if (program == 0) {
        ptrace(PTRACE_TRACEME, 0, 0L, 0L);
        execv(argv[3], argv + 3);
        _exit(127);
    }
    int status = 0;
    for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread == program) {
                break;
            }
            continue;
        }
        long cause = WSTOPSIG(status);
        if (cause == SIGTRAP) {
            ptrace(PTRACE_SETOPTIONS, thread, 0L,
                   (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL));
        }
        if (cause == AT_SYSTEM_CALL && is_entering(thread, number) && --left == 0) {
            kill(program, SIGKILL);
            continue;
        }
        int is_ours = cause == AT_SYSTEM_CALL || cause == SIGTRAP || cause == SIGSTOP;
        ptrace(PTRACE_SYSCALL, thread, 0L, is_ours ? 0L : cause);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

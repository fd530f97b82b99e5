/* Keeps fork from copying a lock that another thread holds, which no one would free in the child.
 * Between these two calls, a fork by another thread waits. They nest. Do not call the program's
 * callbacks meanwhile: those may need a lock of the thread that forks, such as Python's. */
#pragma once

void hold_forks(void);
void allow_forks(void);
/* Call it before loading a library while forks are held. Before glibc 2.36, one that registers fork
 * handlers as it loads waits for the fork, which must then give up waiting for us. */
void limit_fork_waits(void);

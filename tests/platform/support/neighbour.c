/* Stands in for other software in PHP's process: a proxy's preloaded wrappers, a profiler and an emulator. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef __GLIBC__
#define __CONST_SOCKADDR_ARG const struct sockaddr *
#endif

#ifdef PROXY
/* As proxies do, it invents an address for a name, in a list that libc cannot free, and redirects the connection. */
struct answer {
	long padding[3];
	struct addrinfo info;
	struct sockaddr_in address;
};

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **out)
{
	if (hints && (hints->ai_flags & AI_NUMERICHOST)) {
		return EAI_NONAME;
	}
	if (strcmp(host, "held.localhost") == 0) {
		dprintf(atoi(getenv("LATCH")), "arrived\n");
		read(atoi(getenv("LATCH")), &(char) {0}, 1);
	}
	struct answer *answer = calloc(1, sizeof *answer);
	answer->address = (struct sockaddr_in) {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	answer->info = (struct addrinfo) {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
	answer->info.ai_addr = (struct sockaddr *) &answer->address;
	answer->info.ai_addrlen = sizeof answer->address;
	*out = &answer->info;
	return 0;
}

void freeaddrinfo(struct addrinfo *list)
{
	free((char *) list - offsetof(struct answer, info));
	if (gettid() != getpid()) {
		dprintf(atoi(getenv("LATCH")), "freed by the wrapper\n");
	}
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	struct sockaddr_in proxy = {AF_INET, htons(atoi(getenv("PROXY_PORT"))), {htonl(INADDR_LOOPBACK)}};
	return syscall(SYS_connect, fd, &proxy, sizeof proxy);
}
#else
static __typeof__(poll) *next_poll;
static __typeof__(close) *next_close;
int polls, closes;

static int profiled_poll(struct pollfd *requests, nfds_t count, int timeout)
{
	polls++;
	return next_poll(requests, count, timeout);
}

static int profiled_close(int fd)
{
	closes++;
	return next_close(fd);
}

static int chains;

static void *replace(void **slot, void *hook, void *in_libc)
{
	void *found = *slot;
	mprotect((void *) ((size_t) slot & -getpagesize()), 1, PROT_READ | PROT_WRITE);
	*slot = hook;
	return chains ? found : in_libc;
}

static int patch_program(struct dl_phdr_info *program, size_t size, void *unused)
{
	size_t entries[DT_NUM] = {0}, base = program->dlpi_addr;
	for (int index = 0; index < program->dlpi_phnum; index++) {
		const Elf64_Dyn *entry = (void *) (base + program->dlpi_phdr[index].p_vaddr);
		for (; program->dlpi_phdr[index].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
			if (entry->d_tag < DT_NUM) {
				entries[entry->d_tag] = entry->d_un.d_val;
			}
		}
	}
#define TABLE(tag) ((void *) (entries[tag] < base ? base + entries[tag] : entries[tag]))
	const Elf64_Sym *symbols = TABLE(DT_SYMTAB);
	const int tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
	for (int table = 0; table < 2; table++) {
		const Elf64_Rela *relocations = TABLE(tables[table][0]);
		for (size_t index = 0; index < entries[tables[table][1]] / sizeof *relocations; index++) {
			const char *name = (char *) TABLE(DT_STRTAB) + symbols[ELF64_R_SYM(relocations[index].r_info)].st_name;
			void **slot = (void **) (base + relocations[index].r_offset);
			if (strcmp(name, "poll") == 0) {
				next_poll = replace(slot, profiled_poll, poll);
			} else if (strcmp(name, "close") == 0) {
				next_close = replace(slot, profiled_close, close);
			}
		}
	}
	return 1;
}

/* Its hooks go on to libc, or else to what they found in the slots. */
void start_profiling(int goes_on_to_slots)
{
	chains = goes_on_to_slots;
	dl_iterate_phdr(patch_program, NULL);
}

/* Makes MADV_GUARD_INSTALL succeed and do nothing. */
int ignore_guard_markers(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 102, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}
#endif

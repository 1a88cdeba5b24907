// The floor for the server rows: one read and one write for each request, and no interpreter.
// Usage: epoll_server [REPLY]. Without a reply, it echoes.

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BACKLOG = 4096, READ_SIZE = 8192, MAX_EVENTS = 1024 };

static int checked(int result, const char *call) {
    if (result < 0) err(1, "%s", call);
    return result;
}

static void watch(int poller, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    checked(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

static int listen_and_announce(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    checked(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    checked(bind(listener, (struct sockaddr *)&address, length), "bind");
    checked(listen(listener, BACKLOG), "listen");
    checked(getsockname(listener, (struct sockaddr *)&address, &length), "getsockname");
    printf("{\"pid\":%d,\"port\":%d}\n", getpid(), ntohs(address.sin_port));
    fflush(stdout);
    return listener;
}

int main(int argc, char **argv) {
    const char *reply = argc > 1 ? argv[1] : NULL;
    size_t reply_length = reply ? strlen(reply) : 0;
    int listener = listen_and_announce();
    int poller = checked(epoll_create1(0), "epoll_create1");
    watch(poller, listener);

    for (;;) {
        struct epoll_event events[MAX_EVENTS];
        int ready = epoll_wait(poller, events, MAX_EVENTS, -1);
        for (int i = 0; i < ready; i++) {
            int fd = events[i].data.fd;
            if (fd == listener) {
                watch(poller, checked(accept(listener, NULL, NULL), "accept"));
                continue;
            }
            char data[READ_SIZE];
            ssize_t length = recv(fd, data, sizeof data, 0);
            if (length > 0) {
                send(fd, reply ? reply : data, reply ? reply_length : (size_t)length, MSG_NOSIGNAL);
            } else {
                close(fd);
            }
        }
    }
}

// The service in the tests' images. It answers every request with its first argument.
// It exits at once if its second argument equals $ROLE. With no argument it is a pod's sandbox,
// and with `exit` a job that succeeds.
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void leave(int number) { _exit(0); }

int main(int count, char **words) {
  signal(SIGTERM, leave);
  signal(SIGPIPE, SIG_IGN);
  while (count < 2) pause();
  if (strcmp(words[1], "exit") == 0) return 0;
  const char *role = getenv("ROLE");
  if (count > 2 && role && strcmp(role, words[2]) == 0) return 3;

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(8080)};
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 128)) return 1;
  for (;;) {
    char request[4096];
    int client = accept(listener, NULL, NULL);
    if (recv(client, request, sizeof request, 0) > 0)
      dprintf(client, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n%s", strlen(words[1]), words[1]);
    close(client);
  }
}

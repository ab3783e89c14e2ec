/*
 * The least that a scrape can cost: for each request on the socket at descriptor 0, one read of each file or
 * process's CPU clock, and one write. Usage: floor REPLY_BYTES (/FILE | PID)...
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define SOURCES_MAX 10000

int main(int count, char **arguments)
{
	static char reply[1 << 20], text[1 << 16];
	static int files[SOURCES_MAX];
	static clockid_t clocks[SOURCES_MAX];
	int file_count = 0, clock_count = 0;
	long size = count > 1 ? strtol(arguments[1], NULL, 10) : 0;

	if (size <= 0 || size > (long)sizeof(reply) / 2 || count > SOURCES_MAX)
		errx(2, "usage: floor REPLY_BYTES (/FILE | PID)...");
	size += sprintf(reply, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %ld\r\n\r\n",
			size);
	for (int i = 2; i < count; i++) {
		if (arguments[i][0] != '/')
			clock_count += clock_getcpuclockid((pid_t)strtol(arguments[i], NULL, 10),
							   &clocks[clock_count]) == 0;
		else if ((files[file_count++] = open(arguments[i], O_RDONLY)) < 0)
			err(1, "%s", arguments[i]);
	}

	int client = accept(STDIN_FILENO, NULL, NULL);

	while (read(client, text, sizeof(text)) > 0) {
		for (int i = 0; i < file_count; i++)
			if (pread(files[i], text, sizeof(text), 0) < 0)
				err(1, "read");
		for (int i = 0; i < clock_count; i++)
			clock_gettime(clocks[i], &(struct timespec){ 0 });
		if (write(client, reply, size) != size)
			err(1, "write");
	}
	return 0;
}

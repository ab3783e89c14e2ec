/*
 * The least that a scrape can cost: for each request on the socket at descriptor 0, one read of each file and
 * one write. Usage: floor REPLY_BYTES FILE...
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define FILES_MAX 1000

int main(int count, char **arguments)
{
	static char reply[1 << 20], text[1 << 16];
	static int files[FILES_MAX];
	long size = count > 1 ? strtol(arguments[1], NULL, 10) : 0;

	if (size <= 0 || size > (long)sizeof(reply) / 2 || count > FILES_MAX)
		errx(2, "usage: floor REPLY_BYTES FILE...");
	size += sprintf(reply, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %ld\r\n\r\n",
			size);
	for (int i = 2; i < count; i++)
		files[i] = open(arguments[i], O_RDONLY);

	int client = accept(STDIN_FILENO, NULL, NULL);

	while (read(client, text, sizeof(text)) > 0) {
		for (int i = 2; i < count; i++)
			if (pread(files[i], text, sizeof(text), 0) < 0)
				err(1, "%s", arguments[i]);
		if (write(client, reply, size) != size)
			err(1, "write");
	}
	return 0;
}

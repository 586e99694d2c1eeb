# `pavane up` commits a busybox beside this file, so that no registry is asked for a base image.
FROM scratch
COPY --link busybox /bin/busybox
SHELL ["/bin/busybox", "sh", "-c"]
RUN /bin/busybox --install -s /bin
COPY greeting.txt /
RUN <<STEPS
mkdir /www
mv /greeting.txt /www/index.html
STEPS
USER 65532
CMD trap exit TERM; httpd -f -v -p 8080 -h /www & wait

# The static binary and nothing to run beside it. packaging/image-context makes the build context.
FROM scratch
ARG TARGETARCH
ADD root-$TARGETARCH.tar /
ENV HOME=/home/nonroot PATH=/usr/local/bin
USER 65532:65532
WORKDIR /home/nonroot
ENTRYPOINT ["/usr/local/bin/kubemoor"]

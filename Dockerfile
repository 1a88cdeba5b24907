# An official php image with the extension enabled. Any Debian-based variant can be the base:
#   docker build --build-arg PHP_IMAGE=php:8.4-fpm --tag php-fiber-scheduler .
ARG PHP_IMAGE=php:8.5-cli

FROM rust:1-slim-bookworm AS rust

FROM ${PHP_IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends clang libclang-dev
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
WORKDIR /usr/src/fiber_scheduler
COPY . .
RUN phpize && ./configure && make install INSTALL_ROOT=/staging

FROM ${PHP_IMAGE}
COPY --from=build /staging/usr/local/lib/php/extensions /usr/local/lib/php/extensions
RUN docker-php-ext-enable fiber_scheduler && php --ri fiber_scheduler

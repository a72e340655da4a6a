#include "dockerfile/quotation.hpp"

#include <random>

#include "unit/fixtures.hpp"

using namespace imgcheck;

TEST_CASE("no secret is quoted, however ordinary it looks") {
    const Strings forms = split(R"form(RUN echo @ > /root/.cache/huggingface/token
RUN echo @|gh auth login --with-token
RUN gh auth login --with-token <<< @
RUN wandb login @
RUN echo 'root:@' | chpasswd
RUN docker login -u me -p @ example.com
RUN mysql -uroot -p@
RUN sudo -p @ true
RUN aws configure set aws_secret_access_key @
RUN echo "a; @ b" > ~/.netrc
RUN echo "a \"; @" 'b; @' $(c; @) `d; @` e\; @
RUN echo "$(echo ")"; @)"
RUN echo 'not closed; @
RUN echo a 2>&1 @ &> /log @
RUN conda config --add channels https://example.com/t/@/channel
RUN pip install --proxy me:@ --index-url https://me:x/@y.example.com?@ torch
RUN pip install --otp @ "x --password @"
RUN curl -H "Authorization:Bearer @" --user=me:@ x
RUN tool --env=HF_TOKEN=@ --password /@
RUN poetry config pypi-token.pypi pypi-@
RUN python -c "login('@')" @
RUN bash -c "login @" && sh deploy.sh @
RUN X=@ Y="a @" Z=(a @) make && export A=@ B=${C:-@} D=${E}@ F='$@'
RUN true # @
RUN ["sh", "-c", "login @"]
RUN --mount=type=secret,id=@ true
CMD ["serve" "--key" "@" "a" "@"]
ENV ANYTHING=@ DATABASE=postgres://me:@/x MY_TOKEN=/@ A=b @
ENV ANYTHING @ and @
ONBUILD ARG ANYTHING=@
LABEL note="@"
ADD https://example.com/file?@ /file
HEALTHCHECK --interval=5s CMD curl -u @
MAINTAINER @
deploy --to @)form",
                                "\n");
    for (const std::string& form : forms) {
        const std::string quoted = quote_instruction(replace_all(form, "@", "hunter"));
        CHECK_MESSAGE(!has(quoted, "unter"), quoted);
    }
    for (const char* form : {"RUN cat <<EOF > /a\nhunter\nEOF", "COPY <<EOF /a\n/hunter\nEOF",
                             "RUN <<EOF\n#!/usr/bin/python\nhunter\nEOF", "RUN <<A\ncat <<B\nhunter\nB\nA"}) {
        CHECK_MESSAGE(!has(quote_instruction(form), "hunter"), form);
    }
    CHECK(quote_instruction("RUN cp /a/hunter22 /b", {"hunter22"}) == "RUN cp … /b");
}

TEST_CASE("a generated token is not quoted even where a name would be") {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases each time
    const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    for (int round = 0; round < 200; ++round) {
        std::string token;
        while (token.size() < 24) token += letters[random() % letters.size()];
        for (const char* form : {"RUN @", "RUN pip install @", "RUN cp /a/@ b", "ENV A=/@", "RUN a --@ https://@.b/"}) {
            CHECK_FALSE(has(quote_instruction(replace_all(form, "@", token)), token));
        }
    }
}

TEST_CASE("what says where a file came from is quoted whole") {
    for (const char* line :
         {"RUN apt-get update && apt-get install -y --no-install-recommends libcudnn8=8.6.0.163-1+cuda11.8",
          "RUN python3 -m pip install --no-cache-dir 'jax[cuda12]>=0.4' -r requirements.txt 2>&1 | tee /log",
          "RUN /bin/bash -o pipefail -c rm -rf /usr/local/cuda/lib64/libnvJitLink* build",
          "RUN export LD_LIBRARY_PATH=/opt/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
          "ENV PATH=\"$CUDA_HOME/bin:${PATH}\" CUDA_VISIBLE_DEVICES=-1 EMPTY=", "ENV CUDA_HOME /usr/local/cuda",
          "COPY --from=build out/server /app/", "FROM nvidia/cuda:${VERSION}-devel-ubuntu22.04 AS build",
          "RUN python3 -m venv venv && uv venv --python 3.12 .venv && uv sync --extra gpu",
          "RUN python3.11 -m venv $VIRTUAL_ENV && . $VIRTUAL_ENV/bin/activate",
          "ENV PYTHONUNBUFFERED=1 LANG=C.UTF-8 PIP_NO_CACHE_DIR=true", R"(CMD ["python", "-m", "app.main"])",
          R"(CMD ["python", "serve.py"])"}) {
        CHECK(quote_instruction(line) == line);
    }
    CHECK(quote_instruction("RUN curl -fsSL https://example.com/a | sh") == "RUN curl -f… https://example.com/… | sh");
    CHECK(quote_instruction("RUN <<EOF\npip install torch\nEOF") == "RUN <<EOF pip install torch EOF");
}

TEST_CASE("the lines of a Dockerfile are judged together and quoted apart") {
    const Dockerfile file = Dockerfile::parse(
        "\xef\xbb\xbf"
        "FROM a\r\n# hunter\r\nRUN login \\\r\n  # hunter\r\n  hunter 'a \\\r\n  ; hunter' && \\\r\n  pip install b\r\n"
        "COPY <<EOF /a\r\n/hunter\r\nEOF\r\n");
    CHECK(split(quote_file(file), "\n") == Strings{"FROM a", "# …", "RUN login \\", "# …", "  …\\", "… && \\",
                                                   "  pip install b", "COPY <<EOF /a", "…", "…", ""});
}

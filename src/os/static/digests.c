/* The few digest functions of OpenSSL that the library calls, from Nettle, which libarchive brings anyway.
 * OpenSSL would double the file's size, and load the modules that the system's configuration names. */
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <openssl/evp.h>
#include <stdlib.h>

struct evp_md_st {
    const struct nettle_hash *functions;
};

struct evp_md_ctx_st {
    const struct nettle_hash *functions;
    union {
        struct md5_ctx md5;
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } state;
};

const EVP_MD *EVP_md5(void)
{
    static const EVP_MD algorithm = {&nettle_md5};
    return &algorithm;
}

const EVP_MD *EVP_sha1(void)
{
    static const EVP_MD algorithm = {&nettle_sha1};
    return &algorithm;
}

const EVP_MD *EVP_sha256(void)
{
    static const EVP_MD algorithm = {&nettle_sha256};
    return &algorithm;
}

EVP_MD_CTX *EVP_MD_CTX_new(void)
{
    return calloc(1, sizeof(EVP_MD_CTX));
}

void EVP_MD_CTX_free(EVP_MD_CTX *hash)
{
    free(hash);
}

int EVP_DigestInit_ex(EVP_MD_CTX *hash, const EVP_MD *algorithm, ENGINE *engine)
{
    (void)engine;
    hash->functions = algorithm->functions;
    hash->functions->init(&hash->state);
    return 1;
}

int EVP_DigestUpdate(EVP_MD_CTX *hash, const void *data, size_t size)
{
    hash->functions->update(&hash->state, size, data);
    return 1;
}

int EVP_DigestFinal_ex(EVP_MD_CTX *hash, unsigned char *digest, unsigned *size)
{
    hash->functions->digest(&hash->state, hash->functions->digest_size, digest);
    if (size)
        *size = hash->functions->digest_size;
    return 1;
}

#include "delayed.h"

#include <openssl/evp.h>

#define LIBRARY CRYPTO_SONAME

DELAYED(const EVP_MD *, EVP_md5, (void), )
DELAYED(const EVP_MD *, EVP_sha1, (void), )
DELAYED(const EVP_MD *, EVP_sha256, (void), )
DELAYED(EVP_MD_CTX *, EVP_MD_CTX_new, (void), )
DELAYED(int, EVP_DigestInit_ex, (EVP_MD_CTX * hash, const EVP_MD *algorithm, ENGINE *engine), hash, algorithm,
        engine)
DELAYED(int, EVP_DigestUpdate, (EVP_MD_CTX * hash, const void *data, size_t size), hash, data, size)
DELAYED(int, EVP_DigestFinal_ex, (EVP_MD_CTX * hash, unsigned char *digest, unsigned *size), hash, digest,
        size)
DELAYED_VOID(EVP_MD_CTX_free, (EVP_MD_CTX * hash), hash)

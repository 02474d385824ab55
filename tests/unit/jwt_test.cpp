#include "identity/jwt.h"
#include "support.h"

namespace kslate {
namespace {

TEST(Jwt, OnlyGoogleMayLeaveTheSchemeOutOfItsIssuer) {
  const auto issuer_of = [](const char* named) {
    Jwt token;
    token.claims = Json::object({{"iss", named}});
    return std::string(token.issuer());
  };
  EXPECT_EQ(issuer_of("accounts.google.com"), "https://accounts.google.com");
  EXPECT_EQ(issuer_of("login.example"), "login.example");
}

}  // namespace
}  // namespace kslate
